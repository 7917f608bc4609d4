-- 22 queries derived from TPC-H, with the specification's validation parameters.
-- They are no implementation of the benchmark, and their times are no TPC-H results.

-- q01: pricing summary
SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS base_price,
  sum(l_extendedprice * (1 - l_discount)) AS discounted_price,
  sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge,
  avg(l_quantity) AS mean_quantity, avg(l_extendedprice) AS mean_price,
  avg(l_discount) AS mean_discount, count(*) AS items
FROM lineitem
WHERE l_shipdate <= date_sub(DATE '1998-12-01', 90)
GROUP BY ALL ORDER BY l_returnflag, l_linestatus;

-- q02: cheapest supplier
WITH european AS (
  SELECT * FROM partsupp
  JOIN supplier ON s_suppkey = ps_suppkey
  JOIN nation ON n_nationkey = s_nationkey
  JOIN region ON r_regionkey = n_regionkey
  WHERE r_name = 'EUROPE')
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM part JOIN european offer ON offer.ps_partkey = p_partkey
WHERE p_size = 15 AND p_type LIKE '%BRASS' AND offer.ps_supplycost = (
  SELECT min(rival.ps_supplycost) FROM european rival WHERE rival.ps_partkey = p_partkey)
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100;

-- q03: shipping priority
SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
FROM customer
JOIN orders ON o_custkey = c_custkey
JOIN lineitem ON l_orderkey = o_orderkey
WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15'
  AND l_shipdate > DATE '1995-03-15'
GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10;

-- q04: late orders by priority
SELECT o_orderpriority, count(*) AS late_orders
FROM orders
LEFT SEMI JOIN lineitem ON l_orderkey = o_orderkey AND l_commitdate < l_receiptdate
WHERE o_orderdate BETWEEN DATE '1993-07-01' AND DATE '1993-09-30'
GROUP BY ALL ORDER BY o_orderpriority;

-- q05: volume of local suppliers
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer
JOIN orders ON o_custkey = c_custkey
JOIN lineitem ON l_orderkey = o_orderkey
JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
JOIN nation ON n_nationkey = s_nationkey
JOIN region ON r_regionkey = n_regionkey
WHERE r_name = 'ASIA' AND o_orderdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY ALL ORDER BY revenue DESC;

-- q06: revenue without discounts
SELECT sum(l_extendedprice * l_discount) AS revenue
FROM lineitem
WHERE l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
  AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24;

-- q07: volume between two nations
SELECT seller.n_name AS from_nation, buyer.n_name AS to_nation, year(l_shipdate) AS ship_year,
  sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM supplier
JOIN lineitem ON l_suppkey = s_suppkey
JOIN orders ON o_orderkey = l_orderkey
JOIN customer ON c_custkey = o_custkey
JOIN nation seller ON seller.n_nationkey = s_nationkey
JOIN nation buyer ON buyer.n_nationkey = c_nationkey
WHERE (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY'
    OR seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE')
  AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
GROUP BY ALL ORDER BY from_nation, to_nation, ship_year;

-- q08: a nation's market share
SELECT year(o_orderdate) AS order_year,
  sum(if(seller.n_name = 'BRAZIL', l_extendedprice * (1 - l_discount), 0))
    / sum(l_extendedprice * (1 - l_discount)) AS share
FROM part
JOIN lineitem ON l_partkey = p_partkey
JOIN supplier ON s_suppkey = l_suppkey
JOIN orders ON o_orderkey = l_orderkey
JOIN customer ON c_custkey = o_custkey
JOIN nation buyer ON buyer.n_nationkey = c_nationkey
JOIN nation seller ON seller.n_nationkey = s_nationkey
JOIN region ON r_regionkey = buyer.n_regionkey
WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
  AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
GROUP BY ALL ORDER BY order_year;

-- q09: profit on a line of parts
SELECT n_name, year(o_orderdate) AS order_year,
  sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) AS profit
FROM part
JOIN lineitem ON l_partkey = p_partkey
JOIN supplier ON s_suppkey = l_suppkey
JOIN partsupp ON ps_suppkey = l_suppkey AND ps_partkey = l_partkey
JOIN orders ON o_orderkey = l_orderkey
JOIN nation ON n_nationkey = s_nationkey
WHERE p_name LIKE '%green%'
GROUP BY ALL ORDER BY n_name, order_year DESC;

-- q10: customers who return items
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name,
  c_address, c_phone, c_comment
FROM customer
JOIN orders ON o_custkey = c_custkey
JOIN lineitem ON l_orderkey = o_orderkey
JOIN nation ON n_nationkey = c_nationkey
WHERE l_returnflag = 'R' AND o_orderdate BETWEEN DATE '1993-10-01' AND DATE '1993-12-31'
GROUP BY ALL ORDER BY revenue DESC LIMIT 20;

-- q11: important stock
WITH stock AS (
  SELECT ps_partkey, ps_supplycost * ps_availqty AS worth FROM partsupp
  JOIN supplier ON s_suppkey = ps_suppkey
  JOIN nation ON n_nationkey = s_nationkey
  WHERE n_name = 'GERMANY')
SELECT ps_partkey, sum(worth) AS total
FROM stock
GROUP BY ps_partkey HAVING total > (SELECT sum(worth) * 0.0001 / {scale} FROM stock)
ORDER BY total DESC;

-- q12: shipping modes and late urgent orders
SELECT l_shipmode, count_if(o_orderpriority IN ('1-URGENT', '2-HIGH')) AS urgent,
  count_if(o_orderpriority NOT IN ('1-URGENT', '2-HIGH')) AS other
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
  AND l_receiptdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY ALL ORDER BY l_shipmode;

-- q13: customers by number of orders
WITH counts AS (
  SELECT c_custkey, count(o_orderkey) AS placed FROM customer
  LEFT JOIN orders ON o_custkey = c_custkey AND o_comment NOT LIKE '%special%requests%'
  GROUP BY ALL)
SELECT placed, count(*) AS customers FROM counts
GROUP BY ALL ORDER BY customers DESC, placed DESC;

-- q14: effect of a promotion
SELECT 100 * sum(if(p_type LIKE 'PROMO%', l_extendedprice * (1 - l_discount), 0))
  / sum(l_extendedprice * (1 - l_discount)) AS percent
FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE l_shipdate BETWEEN DATE '1995-09-01' AND DATE '1995-09-30';

-- q15: top supplier
WITH sales AS (
  SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem
  WHERE l_shipdate BETWEEN DATE '1996-01-01' AND DATE '1996-03-31'
  GROUP BY ALL)
SELECT s_suppkey, s_name, s_address, s_phone, revenue
FROM supplier JOIN sales ON l_suppkey = s_suppkey
WHERE revenue = (SELECT max(revenue) FROM sales)
ORDER BY s_suppkey;

-- q16: suppliers per kind of part
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
FROM partsupp JOIN part ON p_partkey = ps_partkey
WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
  AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
  AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
GROUP BY ALL ORDER BY suppliers DESC, p_brand, p_type, p_size;

-- q17: revenue from small orders
SELECT sum(item.l_extendedprice) / 7 AS per_year
FROM lineitem item JOIN part ON p_partkey = item.l_partkey
WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX' AND item.l_quantity < (
  SELECT 0.2 * avg(usual.l_quantity) FROM lineitem usual WHERE usual.l_partkey = p_partkey);

-- q18: customers with large orders
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS quantity
FROM customer
JOIN orders ON o_custkey = c_custkey
JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100;

-- q19: discounted revenue
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN part ON p_partkey = l_partkey
WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND (
  p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
    AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
  OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
    AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
  OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
    AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15);

-- q20: suppliers with excess stock
WITH excess AS (
  SELECT ps_suppkey FROM partsupp
  LEFT SEMI JOIN part ON p_partkey = ps_partkey AND p_name LIKE 'forest%'
  WHERE ps_availqty > (
    SELECT 0.5 * sum(l_quantity) FROM lineitem
    WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
      AND l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'))
SELECT s_name, s_address
FROM supplier
LEFT SEMI JOIN excess ON ps_suppkey = s_suppkey
JOIN nation ON n_nationkey = s_nationkey
WHERE n_name = 'CANADA'
ORDER BY s_name;

-- q21: suppliers who alone kept orders waiting
SELECT s_name, count(*) AS waits
FROM lineitem late
LEFT SEMI JOIN lineitem other
  ON other.l_orderkey = late.l_orderkey AND other.l_suppkey <> late.l_suppkey
LEFT ANTI JOIN lineitem also_late
  ON also_late.l_orderkey = late.l_orderkey AND also_late.l_suppkey <> late.l_suppkey
  AND also_late.l_receiptdate > also_late.l_commitdate
JOIN supplier ON s_suppkey = late.l_suppkey
JOIN orders ON o_orderkey = late.l_orderkey
JOIN nation ON n_nationkey = s_nationkey
WHERE late.l_receiptdate > late.l_commitdate AND o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA'
GROUP BY ALL ORDER BY waits DESC, s_name LIMIT 100;

-- q22: wealthy customers without orders
WITH candidates AS (
  SELECT c_custkey, left(c_phone, 2) AS country, c_acctbal FROM customer
  WHERE left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31'))
SELECT country, count(*) AS customers, sum(c_acctbal) AS balance
FROM candidates LEFT ANTI JOIN orders ON o_custkey = c_custkey
WHERE c_acctbal > (SELECT avg(c_acctbal) FROM candidates WHERE c_acctbal > 0)
GROUP BY ALL ORDER BY country;
