class CountNotesOfIssues < ActiveRecord::Migration[6.1]
  def up
    add_column :issues, :notes_count, :integer, null: false, default: 0
    add_index :issues, %i[project_id notes_count]
    execute <<~SQL
      UPDATE issues SET notes_count =
        (SELECT count(*) FROM journals WHERE journalized_type = 'Issue' AND journalized_id = issues.id AND notes <> '')
    SQL
    add_column :journals, :updated_on, :datetime
    Journal.update_all("updated_on = created_on")
  end
end
