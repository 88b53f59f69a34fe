# What Redmine's users do. Most of it is within one project; some lists and some changes span projects.
class Work
  # The tables of the later migrations, as a plugin would declare them.
  class ChecklistKind < ActiveRecord::Base; end

  class ChecklistItem < ActiveRecord::Base
    belongs_to :issue
    belongs_to :checklist_kind
  end

  def initialize
    @admin = Browser.new("admin")
  end

  def first_day
    start_project("isotope")
    within("isotope", "hana") { create_issue("Plan the first release") }
    { "atlas" => "ada", "borealis" => "ben", "ember" => "eve" }.each do |identifier, manager|
      within(identifier, manager) do
        track_issues
        write_wiki
        discuss
        read_lists
      end
    end
    within("atlas", "ada") { read_across_projects }
    reorganize
  end

  def second_day
    keep_checklists
    within("cascade", "cleo") do
      track_issues
      read_lists
    end
    move ids_of_issues("cascade").first(2), to: "granite"
    @admin.delete "/issues/#{ids_of_issues('cascade').first}", todo: "destroy"
    @admin.delete "/projects/harbor", confirm: "harbor"
    puts "checklist items: #{ChecklistItem.joins(:issue).group('issues.project_id').count.sort}"
  end

  private

  def within(identifier, manager)
    @project = project(identifier)
    @home = "/projects/#{identifier}"
    @user = Browser.new(manager)
    yield
  end

  def project(identifier) = Project.find_by!(identifier: identifier)

  def ids_of_issues(identifier) = project(identifier).issues.order(:id).ids

  def user_id(login) = User.find_by!(login: login).id

  def field_id(name) = CustomField.find_by!(name: name).id

  def status_id(name) = IssueStatus.find_by!(name: name).id

  def start_project(identifier)
    @admin.get "/projects/new"
    @admin.post "/projects", project: { name: identifier.capitalize, identifier: identifier, is_public: "0" }
    home = "/projects/#{identifier}"
    %w[hana ada ben].zip(Role.givable) do |login, role|
      @admin.post "#{home}/memberships", membership: { user_ids: [user_id(login)], role_ids: [role.id] }
    end
    @admin.post "#{home}/versions", version: { name: "1.0", effective_date: "2024-05-01" }
    @admin.post "#{home}/issue_categories", issue_category: { name: "Backend" }
    @admin.post "#{home}/boards", board: { name: "General", description: "Anything" }
    @admin.get "#{home}/settings"
  end

  def track_issues
    team = @project.members.order(:id).pluck(:user_id)
    @user.get @home
    @user.get "#{@home}/issues/new"
    parent = create_issue(
      "Rework the importer",
      assigned_to_id: team[1], watcher_user_ids: [team.last], fixed_version_id: @project.versions.first.id,
      category_id: @project.issue_categories.first.id, custom_field_values: { field_id("Severity") => "major", field_id("Customer") => "Initech" }
    )
    first = create_issue("Parse the header", parent_issue_id: parent, estimated_hours: 3, start_date: "2024-03-11", due_date: "2024-03-13")
    second = create_issue("Import the rows", parent_issue_id: parent, estimated_hours: 5, start_date: "2024-03-11", due_date: "2024-03-12")
    @user.post "/issues/#{first}/relations", relation: { issue_to_id: second, relation_type: "precedes", delay: 1 }
    @user.get "/issues/#{first}/edit"
    edit_issue first, { status_id: status_id("In Progress"), done_ratio: 50, notes: "Half done, see ##{second}." },
               time_entry: { hours: "2", activity_id: TimeEntryActivity.first.id, comments: "Header" }
    edit_issue parent, { notes: "The log is attached.", custom_field_values: { field_id("Severity") => "minor" } },
               attachments: { "1" => { file: Rack::Test::UploadedFile.new(StringIO.new("line 1\n"), "text/plain", original_filename: "import.log") } }
    @user.ajax :put, "/journals/#{Journal.where(journalized_id: parent).maximum(:id)}", journal: { notes: "The whole log is attached." }
    @user.ajax :post, "/watchers/watch", object_type: "issue", object_id: second
    @user.ajax :delete, "/issues/#{parent}/watchers/#{team.last}"
    @user.post "/time_entries", time_entry: { issue_id: second, hours: "1.25", spent_on: "2024-03-11", activity_id: TimeEntryActivity.last.id }
    @user.patch "/time_entries/#{TimeEntry.where(issue_id: second).maximum(:id)}", time_entry: { hours: "1.75" }
    @user.post "/issues/bulk_update", ids: [first, second], issue: { assigned_to_id: team[0] }, notes: "Taking these."
    edit_issue first, { status_id: status_id("Closed") }
    @user.get "/issues/#{parent}"
    @user.api :get, "/issues/#{first}.json", include: "journals,relations,watchers,attachments,children"
  end

  def create_issue(subject, **fields)
    @user.post "#{@home}/issues", issue: { tracker_id: Tracker.sorted.first.id, subject: subject, description: "As discussed.", **fields }
    @user.created_id.tap { |id| @user.get "/issues/#{id}" }
  end

  def edit_issue(id, fields, **others)
    @user.patch "/issues/#{id}", issue: fields, **others
    @user.get "/issues/#{id}"
  end

  def write_wiki
    page = "#{@home}/wiki/Guide"
    @user.put page, content: { text: "h1. Guide\n\nStart at [[Wiki]]." }
    @user.put page, content: { text: "h1. Guide\n\nStart at [[Wiki]], then run the importer.", version: 1, comments: "More" }
    @user.get page
    @user.get "#{page}/history"
    @user.get "#{page}/diff", version: 2
    @user.post "#{page}/rename", wiki_page: { title: "Handbook", redirect_existing_links: "1" }
    @user.get "#{@home}/wiki/index"
  end

  def discuss
    @user.post "#{@home}/news", news: { title: "A new importer", description: "It is nearly here." }
    news = @project.news.maximum(:id)
    @user.post "/news/#{news}/comments", comment: { comments: "At last." }
    @user.get "/news/#{news}"
    board = @project.boards.first.id
    @user.post "/boards/#{board}/topics/new", message: { subject: "Formats", content: "Which should the importer read?" }
    topic = @user.created_id
    @user.post "/boards/#{board}/topics/#{topic}/replies", reply: { subject: "RE: Formats", content: "CSV first." }
    @user.get "/boards/#{board}/topics/#{topic}"
    @user.post "#{@home}/documents", document: { title: "Specification", category_id: DocumentCategory.first.id }
  end

  def read_lists
    @user.get "#{@home}/issues"
    @user.get "#{@home}/issues", set_filter: 1, status_id: "*", group_by: "status", sort: "priority:desc,id", t: %w[estimated_hours spent_hours],
                                 c: ["subject", "assigned_to", "spent_hours", "relations", "last_notes", "cf_#{field_id('Severity')}"]
    @user.get "#{@home}/issues.csv", set_filter: 1, "cf_#{field_id('Severity')}" => "minor"
    @user.get "#{@home}/search", q: "importer"
    %w[activity roadmap time_entries issues/gantt issues/report].each { |page| @user.get "#{@home}/#{page}" }
  end

  def read_across_projects
    %w[/ /my/page /projects /issues /activity /time_entries /news].each { |path| @user.get path }
    @user.get "/issues", set_filter: 1, watcher_id: "me", group_by: "project"
    @user.get "/time_entries/report", criteria: %w[project user], columns: "month"
    @user.get "/search", q: "Initech"
    @user.get "/users/#{user_id('ben')}"
  end

  def reorganize
    atlas, borealis, ember = %w[atlas borealis ember].map { |identifier| ids_of_issues(identifier) }
    @admin.post "/issues/#{atlas[2]}/relations", relation: { issue_to_id: ember[2], relation_type: "blocks" }
    @admin.post "/issues/#{borealis[4]}/relations", relation: { issue_to_id: atlas[4], relation_type: "duplicates" }
    @admin.get "/issues/#{ember[2]}"
    # The third issue from the end has subtasks, which go with it.
    move [atlas[-3]], to: "delta"
    move [atlas[2]], to: "granite"
    move [borealis[0]], to: "ember"
    @admin.get "/issues/#{atlas[-3]}"
    @admin.delete "/issues/#{borealis[-3]}", todo: "nullify"
    @admin.delete "/issues/#{atlas[4]}", todo: "destroy"
    @admin.post "/projects/borealis/wiki/Handbook/rename", wiki_page: { wiki_id: project("delta").wiki.id, title: "Handbook" }

    @admin.post "/projects", project: { name: "Atlas mobile", identifier: "atlas-mobile", parent_id: project("atlas").id, inherit_members: "1" }
    move [atlas[5]], to: "atlas-mobile"
    @admin.get "/projects/atlas/issues"
    member = project("delta").members.order(:id).last
    @admin.put "/memberships/#{member.id}", membership: { role_ids: Role.givable.ids.first(2) }
    @admin.delete "/memberships/#{project('granite').members.maximum(:id)}"
    @admin.post "/projects/delta/close"
    @admin.delete "/projects/ember", confirm: "ember"
    @admin.delete "/users/#{user_id('gus')}", confirm: "gus"
  end

  def move(ids, to:)
    @admin.post "/issues/bulk_update", ids: ids, issue: { project_id: project(to).id }
  end

  def keep_checklists
    kind = ChecklistKind.create!(name: "Review")
    %w[cascade fjord harbor].each do |identifier|
      project(identifier).issues.order(:id).first(3).each do |issue|
        item = ChecklistItem.create!(issue: issue, checklist_kind: kind, subject: "Read the change")
        ChecklistItem.find(item.id).update!(done: issue.id.even?)
      end
    end
  end
end
