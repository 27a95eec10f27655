load_from:
  - python_module:
      module_name: dwh_checks.demo.definitions
      location_name: shop
