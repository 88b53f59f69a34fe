groups:
  org:
    tables:
      orgs: {id: hashed}
      projects: {org: hashed}
      tasks: {parent: projects}
      notes: {parent: tasks, by: [task]}
      tokens: {org: hashed}
      versions: {org: hashed}
      files: {parent: versions}
      settings: {parent: orgs}
reference: [colours]
