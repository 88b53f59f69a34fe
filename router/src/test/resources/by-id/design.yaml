groups:
  org:
    tables:
      orgs: {id: hashed}
      projects: {org: hashed}
      tasks: {parent: projects}
      notes: {parent: tasks, by: [task]}
      labels: {org: hashed}
      taggings: {parent: tasks}
      tokens: {org: hashed}
      versions: {org: hashed}
      files: {parent: versions}
      settings: {parent: orgs}
reference: [colours]
