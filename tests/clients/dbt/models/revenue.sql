{{ config(materialized='table') }}
select region, sum(total) as total from {{ ref('paid_orders') }} group by all
