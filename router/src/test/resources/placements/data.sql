INSERT INTO orgs (name) SELECT 'org ' || n FROM generate_series(1, 12) n;
INSERT INTO projects (org_id, name) SELECT 1 + n % 12, 'project ' || n FROM generate_series(1, 24) n;
INSERT INTO tasks (project_id, title) SELECT 1 + n % 24, 'task ' || n FROM generate_series(1, 96) n;
INSERT INTO comments (task_id, body) SELECT 1 + n % 96, 'comment ' || n FROM generate_series(1, 400) n;
INSERT INTO events (org_id, day, code) SELECT 1 + n % 12, '2026-01-05', 'e' || n FROM generate_series(1, 36) n;
INSERT INTO pages SELECT 'page ' || n, n FROM generate_series(1, 12) n;
INSERT INTO plans VALUES ('free'), ('paid'), ('gold');
