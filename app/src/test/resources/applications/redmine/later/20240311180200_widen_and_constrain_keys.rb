class WidenAndConstrainKeys < ActiveRecord::Migration[6.1]
  def up
    change_column :journals, :id, :bigint
    change_column :journal_details, :journal_id, :bigint
    add_foreign_key :journal_details, :journals, on_delete: :cascade
    add_index :projects, :identifier, unique: true
    add_index :wiki_pages, %i[wiki_id title], unique: true
  end
end
