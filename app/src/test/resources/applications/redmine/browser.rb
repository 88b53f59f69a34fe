require "active_support/testing/time_helpers"
require "digest"

# A clock that moves only when it is told to.
module Clock
  extend ActiveSupport::Testing::TimeHelpers

  def self.start(time) = travel_to(time)

  def self.tick = travel(1.minute)
end

# Prints failures as they happen, so that one run shows all of them.
module Failures
  def self.add(text)
    @any = true
    puts "FAILED #{text}"
  end

  def self.none? = !@any
end

# A signed-in user, whose requests go through Redmine's whole stack.
class Browser
  PASSWORD = "correct horse".freeze

  def initialize(login)
    @login = login
    @session = ActionDispatch::Integration::Session.new(Rails.application)
    post "/login", username: login, password: PASSWORD
  end

  def get(path, params = {}) = request(:get, path, params, [200])

  # A form that is accepted redirects; one that is rejected is shown again, with 200.
  %i[post put patch delete].each do |verb|
    define_method(verb) { |path, params = {}| request(verb, path, params, [302]) }
  end

  def ajax(verb, path, params = {}) = request(verb, path, params, [200], xhr: true)

  def api(verb, path, params = {})
    credentials = ActionController::HttpAuthentication::Basic.encode_credentials(@login, PASSWORD)
    request(verb, path, params, [200, 201, 204], headers: { "Authorization" => credentials })
  end

  # The id of the record that the last form made.
  def created_id = @session.response.location[%r{/(\d+)(\?|#|$)}, 1].to_i

  private

  def request(verb, path, params, expected, **options)
    Clock.tick
    name = "#{@login} #{verb.upcase} #{path}"
    status = @session.process(verb, path, params: params, **options)
    response = @session.response
    puts "#{name} #{status} #{response.location || digest(response.body)}"
    return if expected.include?(status) && @session.flash[:error].nil?

    Failures.add("#{name}: #{status} #{@session.flash[:error]} #{Nokogiri::HTML(response.body).css('#errorExplanation').text.squish}")
  rescue StandardError => e
    Failures.add("#{name}: #{e.class} #{e.message.lines.first}")
  end

  # Redmine shows some lists in whatever order the database gives, so the words are sorted.
  def digest(body) = Digest::MD5.hexdigest(body.b.scan(/\w+/).sort.join(" "))
end
