-- From format 1 to 2.

DROP TABLE IF EXISTS shardwright.gate;
