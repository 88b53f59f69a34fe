# Runs Debian's Redmine, unchanged, against the database of DATABASE_URL.
#
#   ruby workload.rb setup   its migrations, its default data and some projects
#   ruby workload.rb work    a day's work, later migrations, and another day's work
#
# Prints what each request answered. The clock and random values are fixed, so that two runs can be compared.
require "fileutils"
require "tmpdir"

REDMINE = "/usr/share/redmine".freeze

# Debian's Redmine keeps each site's configuration and files in an instance directory, named relative to its own.
instance = Dir.mktmpdir("redmine")
at_exit { FileUtils.rm_rf(instance) }
FileUtils.mkdir_p(%w[config files log tmp].map { |name| File.join(instance, name) })
File.write("#{instance}/config/secret_key.txt", "0" * 32)
File.write("#{instance}/config/database.yml", "production: {adapter: postgresql}\n")
File.write("#{instance}/Gemfile", "eval_gemfile '#{REDMINE}/Gemfile'\ngem 'pg' if dependencies.none? { _1.name == 'pg' }\n")
ENV.update(
  "REDMINE_INSTANCE" => "../../../..#{instance}", "BUNDLE_GEMFILE" => "#{instance}/Gemfile", "RAILS_ENV" => "production", "TZ" => "UTC"
)

require "#{REDMINE}/config/application"
Rails.application.config.before_initialize do |application|
  application.config.eager_load = false
  application.config.log_level = :warn
  application.config.action_dispatch.show_exceptions = false
  application.config.action_controller.allow_forgery_protection = false
  application.config.active_job.queue_adapter = :inline
end
Rails.application.initialize!

require_relative "browser"
require_relative "seed"
require_relative "work"

$stdout.sync = true
SecureRandom.define_singleton_method(:gen_random, &Random.new(ARGV.fetch(0).sum).method(:bytes))
ActiveRecord::Migration.verbose = false

# Redmine rescues some database errors, so they are caught here, where they arise.
ActiveSupport::Notifications.subscribe("sql.active_record") do |*, event|
  Failures.add("#{event[:exception].last} in #{event[:sql]}".squish) if event[:exception]
end

def migrate(directory)
  ActiveRecord::MigrationContext.new(directory, ActiveRecord::SchemaMigration).migrate
  ActiveRecord::Base.connection.schema_cache.clear!
  ActiveRecord::Base.descendants.each(&:reset_column_information)
end

case ARGV.fetch(0)
when "setup"
  Clock.start(Time.utc(2024, 3, 1, 9))
  # Old migrations leave the models with ideas of old schemas, so they get a process of their own, as under rake.
  migrator = fork do
    migrate("#{REDMINE}/db/migrate")
    exit! Failures.none?
  end
  exit false unless Process.wait2(migrator).last.success?
  Redmine::DefaultData::Loader.load("en")
  Seed.new.run
when "work"
  Clock.start(Time.utc(2024, 3, 11, 9))
  Work.new.first_day
  migrate("#{__dir__}/later")
  Clock.start(Time.utc(2024, 3, 12, 9))
  Work.new.second_day
else
  abort "usage: ruby workload.rb setup|work"
end
exit Failures.none?
