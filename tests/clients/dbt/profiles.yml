brood:
  target: test
  outputs:
    test:
      type: postgres
      host: "{{ env_var('BROOD_HOST') }}"
      port: "{{ env_var('BROOD_PORT') | int }}"
      user: dbt
      password: "{{ env_var('DBT_ENV_SECRET_TOKEN') }}"
      dbname: my_db
      schema: analytics
      threads: 2
