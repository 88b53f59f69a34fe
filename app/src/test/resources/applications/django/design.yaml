groups:
  org:
    tables:
      tracker_org: {id: hashed}
      tracker_membership: {org_id: hashed}
      tracker_label: {org_id: hashed}
      tracker_project: {org_id: hashed}
      tracker_task: {parent: tracker_project}
      tracker_task_labels: {parent: tracker_task}
      tracker_comment: {parent: tracker_task}
reference: [auth_user]
