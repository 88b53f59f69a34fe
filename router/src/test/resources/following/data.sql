-- Rows 1, 2 and 3 of each parent table are on node1, node2 and node3. Orgs 1 and 5 share a node.
INSERT INTO orgs VALUES (1), (5), (11), (21);
INSERT INTO projects (org, name) VALUES (1, 'one'), (11, 'two'), (21, 'three');
INSERT INTO tasks (project, number, token, weight, due)
  SELECT (n + 1) / 2, n, 't' || n, 1 / 3::float8, '2026-03-04 05:06:07.891011+02' FROM generate_series(1, 6) n;
INSERT INTO comments SELECT task, day, 'c' || task || day FROM generate_series(1, 6) task, generate_series(1, 2) day;
INSERT INTO votes VALUES (1);
INSERT INTO boards (org) VALUES (1), (11), (21);
INSERT INTO cards (board) VALUES (1), (2), (3);
INSERT INTO marks VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO issues (org) VALUES (1), (11), (21);
INSERT INTO journals (issue) VALUES (1), (2), (3), (NULL), (6);
INSERT INTO details SELECT n, 'd' || n FROM generate_series(1, 5) n;
INSERT INTO invoices VALUES (1, 1), (11, 1);
INSERT INTO lines VALUES (1, 1), (1, 1), (11, 1);
INSERT INTO stock VALUES (1, 7);
