{{ config(materialized='view') }}
select id, total, region from shop.orders join {{ ref('regions') }} using (customer) where paid
