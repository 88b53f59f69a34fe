groups:
  org:
    splitAt: [10, 20]
    tables:
      orgs: {id: 1}
      projects: {org: 1}
      tasks: {parent: projects}
      comments: {parent: tasks}
      votes: {parent: projects, by: [project]}
      boards: {org: 1}
      cards: {parent: boards}
      marks: {parent: cards}
      issues: {org: 1}
      journals: {parent: issues, by: [issue]}
      details: {parent: journals, by: [journal]}
      files: {org: 1}
      chunks: {parent: files, by: [file]}
      pages: {org: 1}
      versions: {parent: pages, by: [page_org, page]}
      invoices: {org: 1}
      lines: {org: 1}
      stock: {org: 1}
      stock_log: {org: 1}
reference: [units]
functions:
  log_stock: {group: org}
  name_vote: {group: org}
