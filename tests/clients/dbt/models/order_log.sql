{{ config(materialized='incremental', unique_key='id') }}
select id, total from shop.orders
{% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}
