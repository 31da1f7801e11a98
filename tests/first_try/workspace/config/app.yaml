app:
  name: inventory
  debug: true
  workers: 2
database:
  host: db.example.com
  pool: { min: 1, max: 5 }
features: [search, export]
