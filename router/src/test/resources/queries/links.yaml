groups:
  team:
    tables:
      projects: {k: hashed}
      sprints: {k: hashed}
      drafts: {k: hashed}
      mentions: {k: hashed}
      tasks: {parent: projects}
      comments: {parent: tasks, by: [k]}
      watchers: {parent: tasks, by: [k]}
      task_sprints: {parent: tasks}
