models:
  - name: revenue
    description: Paid orders by region
    columns:
      - name: region
        description: Where the customer lives
        data_tests: [unique, not_null]
