"""What the tracker's users, staff and nightly jobs do."""

import hashlib
import io
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor

from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.models import Count, F, Sum, Window
from django.db.models.functions import Rank, TruncDate
from django.test import Client

from tracker import models
from tracker.models import Comment, Label, Membership, Org, Project, Task

ORGS = {"acme": "ada", "bolt": "ben", "cogs": "cleo", "dune": "dev", "echo": "eve", "flux": "finn", "gale": "gus", "halo": "hana"}
PASSWORD = "correct horse"
failures = []


def attempt(name, operation):
    """Prints an operation's result or its failure, so that one run shows every failure."""
    try:
        result = operation()
    except Exception as error:
        failures.append(name)
        print(f"FAILED {name}: {type(error).__name__} {str(error).strip()}", flush=True)
        return None
    print(name, result, flush=True)
    return result


def run(operation):
    attempt(operation.__name__, operation)


def digest(text):
    return hashlib.md5(text.encode()).hexdigest()


class Browser:
    """A signed-in user, whose requests go through Django's whole stack."""

    def __init__(self, username):
        self.username, self.client = username, Client()
        self.post("/login", username=username, password=PASSWORD)

    def get(self, path, **fields):
        return attempt(f"{self.username} GET {path}", lambda: self.answer(self.client.get(path, fields), "GET"))

    def post(self, path, **fields):
        return attempt(f"{self.username} POST {path}", lambda: self.answer(self.client.post(path, fields), "POST"))

    @staticmethod
    def answer(response, method):
        if response.status_code == 302:
            return response.url
        assert response.status_code == 200, response.status_code
        if response["Content-Type"] == "application/json":
            return response.json()
        page = response.content.decode()
        assert method == "GET", re.findall('errorlist.*?</ul>', page)
        # The admin shows some choices in whatever order the database gives, so the words are sorted.
        return digest(" ".join(sorted(re.findall(r"\w+", page))))


def setup():
    for app in ("admin", "auth", "sessions"):
        call_command("migrate", app, verbosity=0)
    call_command("migrate", "tracker", "0001", verbosity=0)
    User.objects.create_superuser("root", password=PASSWORD)
    people = [User.objects.create_user(username, password=PASSWORD) for username in ORGS.values()]
    for index, slug in enumerate(ORGS):
        org = Org.objects.create(slug=slug, name=slug.title())
        team = [people[index], people[index - 1]]
        org.members.add(team[0], through_defaults={"role": "owner"})
        org.members.add(team[1])
        labels = Label.objects.bulk_create(Label(org=org, name=name) for name in ("bug", "feature", "chore"))
        for name in ("Backend", "Website"):
            fill(org.projects.create(name=f"{org.name} {name}", last_number=12), team, labels)


def fill(project, team, labels):
    tasks = Task.objects.bulk_create(
        Task(project=project, number=n, title=f"{project.name} task {n}", estimate=n % 5, assignee=team[n % 2] if n % 3 else None)
        for n in range(1, 13)
    )
    Task.labels.through.objects.bulk_create(Task.labels.through(task=task, label=labels[task.number % 3]) for task in tasks)
    Comment.objects.bulk_create(Comment(task=task, author=author, body=f"A note by {author}") for task in tasks[::2] for author in team)


def work():
    for slug in ORGS:
        attempt(f"a day at {slug}", lambda: day_at(slug))
    for operation in (load_fixture, sign_up, reject_bad_rows, share_queue, administer, transfer_projects, report, dump_and_load, remove):
        run(operation)


def upgrade():
    call_command("migrate", verbosity=0)
    for slug in ("acme", "bolt", "dune", "halo"):
        attempt(f"another day at {slug}", lambda: planning_day_at(slug))
    for operation in (reject_second_name, transfer_planned_project, report, remove_planned):
        run(operation)


def first_project(slug):
    return Org.objects.get(slug=slug).projects.earliest("id")


def day_at(slug):
    user, org = Browser(ORGS[slug]), f"/orgs/{slug}"
    project = f"/projects/{first_project(slug).id}"
    user.get("/")
    user.get(org)
    user.get(project)
    user.get(project, page=2)
    created = user.post(f"{project}/tasks", title="Rework the importer", label=["feature", "urgent"])
    subtasks = [user.post(f"{project}/tasks", title=title, parent=created["id"], label="chore")["id"] for title in ("Parse", "Load")]
    for task in [created["id"], *subtasks, user.post(f"{project}/claim")["id"]]:
        user.post(f"/tasks/{task}/comments", body="Started on the importer.")
        user.post(f"/tasks/{task}/edit", status="doing", label=["feature", "bug"])
        user.get(f"/tasks/{task}")
    user.get(f"/shared/{created['token']}")
    user.post(f"{project}/estimates", factor="1.5")
    user.post(f"/tasks/{subtasks[0]}/delete")
    user.post(f"{org}/members", username="guest", role="member")
    user.post(f"{org}/members", username="guest", role="owner")
    archive = f"/projects/{user.post(f'{org}/projects', name=f'Archive {slug} {subtasks[0]}')['id']}"
    user.post(f"{archive}/import", number=[1, 2, 3])
    user.post(f"{archive}/import", number=[2, 3, 4, 5])
    user.get(archive)
    user.get(f"{org}/search", q="importer")
    user.get("/logout")
    return created["id"]


def planning_day_at(slug):
    task, user = day_at(slug), Browser(ORGS[slug])
    user.post(f"/tasks/{task}/plan", priority="high", step=["Write", "Review"])
    user.post(f"/tasks/{task}/plan", priority=f"{slug} first", step=["Write", "Ship"], done="Write")


def load_fixture():
    for _ in range(2):
        call_command("loaddata", "demo", verbosity=0)
    return Browser("ada").get("/orgs/demo")


@transaction.atomic
def sign_up():
    org = Org.objects.create(slug="iris", name="Iris")
    org.members.add(User.objects.create_user("ivy", password=PASSWORD))
    task = org.projects.create(name="First", last_number=1).tasks.create(number=1, title="Say hello")
    task.labels.create(org=org, name="new")
    return org.id, task.id


def rejected(write):
    try:
        with transaction.atomic():
            write()
    except IntegrityError as error:
        return error.__cause__.pgcode
    raise AssertionError("the row was accepted")


def reject_bad_rows():
    task, other = first_project("acme").tasks.first(), first_project("cogs")
    return [
        rejected(lambda: Org.objects.create(slug="acme", name="Another")),
        rejected(lambda: Task.objects.create(project=task.project, number=task.number, title="Same number")),
        rejected(lambda: other.tasks.create(number=500, token=task.token, title="Same token")),
        rejected(lambda: Comment.objects.create(task_id=999_999, body="No such task")),
        rejected(lambda: task.labels.add(999_999)),
        rejected(lambda: task.comments.create(author_id=999_999, body="No such author")),
    ]


def share_queue():
    """Two workers take the oldest open tasks of all organizations. The second skips those that the first holds."""

    def take():
        waiting = Task.objects.filter(status="open", assignee=None).order_by("number", "id")
        ids = [task.id for task in waiting.select_for_update(skip_locked=True)[:5]]
        Task.objects.filter(id__in=ids).update(status="doing")
        return ids

    def take_on_another_connection():
        try:
            return transaction.atomic(take)()
        finally:
            connection.close()

    with transaction.atomic(), ThreadPoolExecutor(1) as other:
        return take(), other.submit(take_on_another_connection).result()


def administer():
    support = Group.objects.create(name="Support")
    support.permissions.add(*Permission.objects.filter(codename="view_task"))
    User.objects.get(username="hana").groups.add(support)
    project = first_project("bolt")
    task, staff = project.tasks.get(number=2), Browser("root")
    tasks = "/admin/tracker/task/"
    for page in ("", "auth/user/", "tracker/org/", f"tracker/org/{project.org_id}/change/", "tracker/project/", "tracker/label/"):
        staff.get(f"/admin/{page}")
    staff.get(tasks)
    staff.get(tasks, q="importer", o="2.1")
    staff.get(tasks, project__org__id__exact=project.org_id, status__exact="open")
    staff.get(f"{tasks}{task.id}/change/")
    form = {"project": project.id, "status": "done", "estimate": 1, "details": "{}", "labels": [project.org.labels.first().id]}
    form |= {"comments-TOTAL_FORMS": 1, "comments-INITIAL_FORMS": 0, "comments-0-body": "Handled by support."}
    staff.post(f"{tasks}{task.id}/change/", number=task.number, title="Renamed by support", **form)
    staff.post(f"{tasks}add/", number=400, title="Added by support", **form)
    staff.get(f"{tasks}{task.id}/history/")
    staff.get(f"{tasks}{task.id}/delete/")
    staff.post(f"{tasks}{task.id}/delete/", post="yes")
    staff.post(tasks, action="delete_selected", post="yes", _selected_action=list(Task.objects.filter(number=11).values_list("id", flat=True)))


def transfer_projects():
    """Each of these users belongs to both organizations. Without relabeling, tasks keep the old organization's labels."""
    for source, target, options in (("acme", "bolt", {"relabel": "1"}), ("cogs", "dune", {}), ("echo", "flux", {}), ("gale", "halo", {})):
        project, user = Org.objects.get(slug=source).projects.get(name__endswith="Website"), Browser(ORGS[source])
        user.post(f"/projects/{project.id}/transfer", org=target, **options)
        user.get(f"/projects/{project.id}")
        user.get(f"/orgs/{source}")
        user.get(f"/orgs/{target}")


def report():
    hours = Org.objects.annotate(hours=Sum("projects__tasks__estimate"))
    ranked = Task.objects.annotate(rank=Window(Rank(), partition_by=F("status"), order_by=F("estimate").desc()))
    return (
        list(hours.order_by("slug").values_list("slug", "hours")),
        list(Comment.objects.values_list(TruncDate("created")).annotate(n=Count("author", distinct=True)).order_by("n")),
        list(ranked.order_by("rank", "id").values_list("id", "rank")[:5]),
        sum(len(body) for body in Comment.objects.values_list("body", flat=True).iterator(chunk_size=50)),
    )


def dump_and_load():
    everything = io.StringIO()
    call_command("dumpdata", "tracker", stdout=everything)
    with tempfile.NamedTemporaryFile(suffix=".json") as saved:
        project = first_project("flux")
        ids = ",".join(str(task.id) for task in project.tasks.filter(number__in=[4, 6]))
        call_command("dumpdata", "tracker.task", pks=ids, output=saved.name, verbosity=0)
        project.tasks.filter(number__in=[4, 6]).delete()
        call_command("loaddata", saved.name, verbosity=0)
    return digest(everything.getvalue())


def deleted(rows):
    return sorted(rows.delete()[1].items())


def remove():
    return [
        deleted(first_project("flux")),
        deleted(Label.objects.get(org__slug="cogs", name="bug")),
        deleted(Org.objects.get(slug="echo")),
        deleted(User.objects.get(username="gus")),
        deleted(Membership.objects.filter(user__username="guest", role="owner")),
    ]


def reject_second_name():
    project = first_project("acme")
    return rejected(lambda: Project.objects.create(org=project.org, name=project.name))


def transfer_planned_project():
    project, user = first_project("halo"), Browser("hana")
    user.post(f"/projects/{project.id}/transfer", org="acme")
    user.get(f"/projects/{project.id}")
    return models.ChecklistItem.objects.filter(task__project__org__slug="acme", task__watchers__username="hana").count()


def remove_planned():
    return deleted(Org.objects.get(slug="dune")), deleted(models.Priority.objects.filter(task=None))
