class CreateChecklists < ActiveRecord::Migration[6.1]
  def change
    create_table :checklist_kinds do |t|
      t.string :name, null: false, index: { unique: true }
    end
    create_table :checklist_items do |t|
      t.references :issue, type: :integer, null: false, foreign_key: { on_delete: :cascade }
      t.references :checklist_kind, foreign_key: true
      t.string :subject, null: false
      t.boolean :done, null: false, default: false
      t.timestamps
      t.index %i[issue_id subject], unique: true
    end
  end
end
