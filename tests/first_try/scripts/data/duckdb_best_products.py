# Query the CSV files with SQL to find each segment's best product.
import duckdb

query = """
    SELECT c.segment, s.product, sum(s.quantity) AS units
    FROM 'data/sales.csv' s JOIN read_csv_auto('data/customers.csv') c USING (customer)
    GROUP BY c.segment, s.product
    QUALIFY row_number() OVER (PARTITION BY c.segment ORDER BY units DESC, s.product) = 1
    ORDER BY c.segment
"""
con = duckdb.connect()
for segment, product, units in con.execute(query).fetchall():
    print(f"{segment}: {product} ({units} units)")
print(con.sql("SELECT region, count(*) AS n FROM 'data/sales.csv' GROUP BY 1 ORDER BY 1").df().to_string(index=False))
