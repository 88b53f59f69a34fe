groups:
  org:
    tables:
      orgs: {id: hashed}
      projects: {org_id: hashed}
      tasks: {parent: projects}
      comments: {parent: tasks, by: [task_id]}
      events: {org_id: hashed}
  page:
    tables:
      pages: {slug: hashed}
reference: [plans, rates]
