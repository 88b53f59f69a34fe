groups:
  org:
    tables:
      orgs: {id: hashed}
      projects: {org_id: hashed}
      members: {org_id: hashed}
      tasks: {parent: projects}
      notes: {org_id: hashed}
      tallies: {org_id: hashed}
      readings: {org_id: hashed}
