# The site before it is sharded: people, a few custom fields, and projects with some history.
class Seed
  PROJECTS = %w[atlas borealis cascade delta ember fjord granite harbor].freeze
  PEOPLE = %w[ada ben cleo dev eve finn gus hana].freeze
  SUBJECTS = ["Login fails", "Export is slow", "Add dark theme", "Update the manual", "Crash on save", "Search misses accents"].freeze

  def run
    Setting.notified_events = []
    Setting.rest_api_enabled = "1"
    Setting.cross_project_issue_relations = "1"
    User.current = User.find_by!(login: "admin")
    User.current.update!(password: Browser::PASSWORD, must_change_passwd: false)
    @people = PEOPLE.map { |login| person(login) }
    @roles = Role.givable.to_a
    @trackers = Tracker.sorted.to_a
    @severity = IssueCustomField.create!(
      name: "Severity", field_format: "list", possible_values: %w[minor major], is_for_all: true, is_filter: true, trackers: @trackers
    )
    IssueCustomField.create!(name: "Customer", field_format: "string", is_for_all: true, searchable: true, trackers: @trackers)
    PROJECTS.each_with_index { |identifier, index| project(identifier, @people.rotate(index).first(3)) }
    Setting.notified_events = %w[issue_added issue_updated news_added wiki_content_updated]
  end

  private

  def person(login)
    User.create!(login: login, firstname: login.capitalize, lastname: "Example", mail: "#{login}@example.org", password: Browser::PASSWORD)
  end

  def project(identifier, team)
    project = Project.create!(name: identifier.capitalize, identifier: identifier, is_public: identifier < "e")
    team.zip(@roles) { |user, role| Member.create!(project: project, principal: user, roles: [role]) }
    project.versions.create!(name: "1.0", effective_date: Date.new(2024, 4, 1))
    project.issue_categories.create!(name: "Backend")
    project.news.create!(title: "#{project.name} begins", description: "Welcome.", author: team.first)
    WikiPage.new(wiki: project.reload.wiki, title: "Wiki").save_with_content(WikiContent.new(text: "About #{project.name}", author: team.first))
    board = project.boards.create!(name: "General", description: "Anything")
    Message.create!(board: board, subject: "Hello", content: "First post", author: team.last)
    issues = SUBJECTS.each_with_index.map { |subject, index| issue(project, subject, index, team) }
    IssueRelation.create!(issue_from: issues[0], issue_to: issues[1], relation_type: "relates")
  end

  def issue(project, subject, index, team)
    Clock.tick
    issue = Issue.create!(
      project: project, tracker: @trackers[index % 3], subject: subject, author: team[index % 3], assigned_to: team[index % 2],
      fixed_version: project.versions.first, estimated_hours: index + 1, start_date: Date.new(2024, 3, 4), due_date: Date.new(2024, 3, 14 + index),
      custom_field_values: { @severity.id => "minor" }, watcher_user_ids: [team.last.id]
    )
    return issue if index.odd?

    issue = Issue.find(issue.id)
    issue.init_journal(team[1], "Looking into it.")
    issue.update!(done_ratio: 20)
    TimeEntry.create!(issue: issue, user: team[1], author: team[1], hours: 1.5, spent_on: Date.today, activity: TimeEntryActivity.first)
    issue
  end
end
