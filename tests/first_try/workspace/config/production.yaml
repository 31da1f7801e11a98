app:
  debug: false
  workers: 16
database:
  host: prod-db.example.com
  pool: { max: 40 }
