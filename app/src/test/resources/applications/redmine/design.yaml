groups:
  project:
    tables:
      issues: {project_id: hashed}
      journals: {parent: issues, by: [journalized_id]}
      journal_details: {parent: journals, by: [journal_id]}
      issue_relations: {parent: issues, by: [issue_from_id]}
      issue_categories: {project_id: hashed}
      time_entries: {project_id: hashed}
      news: {project_id: hashed}
      comments: {parent: news, by: [commented_id]}
      documents: {project_id: hashed}
      boards: {project_id: hashed}
      messages: {parent: boards, by: [board_id]}
      wikis: {project_id: hashed}
      wiki_pages: {parent: wikis, by: [wiki_id]}
      wiki_redirects: {parent: wikis, by: [wiki_id]}
      wiki_contents: {parent: wiki_pages, by: [page_id]}
      wiki_content_versions: {parent: wiki_contents, by: [wiki_content_id]}
      repositories: {project_id: hashed}
      changesets: {parent: repositories, by: [repository_id]}
      changes: {parent: changesets, by: [changeset_id]}
      changeset_parents: {parent: changesets, by: [changeset_id]}
      changesets_issues: {parent: issues, by: [issue_id]}
  # A row of these belongs to an issue, a page, a user or something else, as its type column says.
  owner:
    tables:
      custom_values: {customized_id: hashed}
      watchers: {watchable_id: hashed}
      attachments: {container_id: hashed}
# Who may see which project is asked by almost every query, about all projects at once.
reference:
  [projects, enabled_modules, projects_trackers, versions, members, member_roles, roles, users, email_addresses, groups_users,
   trackers, issue_statuses, enumerations, custom_fields, custom_fields_projects, custom_fields_trackers, custom_fields_roles]
# Redmine has no foreign keys, and these columns can lead to another project.
indexes:
  issues_by_parent: {table: issues, columns: [parent_id]}
  issues_by_root: {table: issues, columns: [root_id]}
  issues_by_version: {table: issues, columns: [fixed_version_id]}
  relations_by_target: {table: issue_relations, columns: [issue_to_id]}
  time_by_issue: {table: time_entries, columns: [issue_id]}
  messages_by_topic: {table: messages, columns: [parent_id]}
