from decimal import Decimal

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Prefetch, Q, Subquery, Sum
from django.http import JsonResponse
from django.shortcuts import get_object_or_404

from . import models
from .models import Comment, Label, Membership, Org, Project, Task


def check_member(request, org_id):
    if not Membership.objects.filter(org_id=org_id, user=request.user).exists():
        raise PermissionDenied


def org_of(request, slug):
    org = get_object_or_404(Org, slug=slug)
    check_member(request, org.id)
    return org


def project_of(request, pk, projects=Project.objects):
    project = get_object_or_404(projects, pk=pk)
    check_member(request, project.org_id)
    return project


def task_of(request, pk, tasks=Task.objects):
    task = get_object_or_404(tasks, pk=pk)
    check_member(request, task.project.org_id)
    return task


def labels_named(org, names):
    return [Label.objects.get_or_create(org=org, name=name)[0] for name in names]


def card(task):
    return [task.number, task.title, task.status, str(task.assignee), [label.name for label in task.labels.all()]]


@login_required
def home(request):
    mine = request.user.tasks.exclude(status="done").select_related("project__org").order_by("-updated", "id")[:10]
    return JsonResponse(
        {
            "orgs": [org.slug for org in request.user.orgs.order_by("name")],
            "tasks": [[task.project.org.slug, task.project.name, task.title] for task in mine],
        }
    )


@login_required
def dashboard(request, slug):
    org = org_of(request, slug)
    tasks = Task.objects.filter(project__org=org)
    projects = org.projects.annotate(open=Count("tasks", filter=Q(tasks__status="open")), hours=Sum("tasks__estimate"))
    comments = Comment.objects.filter(task__project__org=org).select_related("task", "author").order_by("-created", "-id")
    return JsonResponse(
        {
            "projects": list(projects.order_by("name").values_list("name", "open", "hours")),
            "totals": tasks.aggregate(Count("id"), Avg("estimate"), Max("updated")),
            "people": list(tasks.values_list("assignee__username").annotate(Count("id")).order_by("assignee__username")),
            "labels": list(org.labels.annotate(uses=Count("tasks")).order_by("name").values_list("name", "uses")),
            "recent": [[comment.task.title, str(comment.author), comment.body] for comment in comments[:5]],
        }
    )


@login_required
def search(request, slug):
    words = request.GET["q"]
    found = Task.objects.filter(
        Q(title__icontains=words) | Q(comments__body__icontains=words) | Q(labels__name=words) | Q(details__source=words),
        project__org=org_of(request, slug),
    ).distinct()
    return JsonResponse({"count": found.count(), "tasks": [task.title for task in found[:10]]})


@login_required
def invite(request, slug):
    user, _ = User.objects.get_or_create(username=request.POST["username"])
    _, created = Membership.objects.update_or_create(org=org_of(request, slug), user=user, defaults={"role": request.POST["role"]})
    return JsonResponse({"created": created})


@login_required
def create_project(request, slug):
    return JsonResponse({"id": org_of(request, slug).projects.create(name=request.POST["name"]).id})


@login_required
def board(request, pk):
    comments = Comment.objects.filter(task=OuterRef("pk"))
    tasks = (
        project_of(request, pk)
        .tasks.select_related("assignee")
        .prefetch_related("labels")
        .annotate(discussed=Exists(comments), last_word=Subquery(comments.order_by("-id").values("body")[:1]))
    )
    page = Paginator(tasks, 8).get_page(request.GET.get("page"))
    return JsonResponse({"pages": page.paginator.num_pages, "tasks": [card(task) + [task.discussed, task.last_word] for task in page]})


@login_required
@transaction.atomic
def create_task(request, pk):
    project = project_of(request, pk, Project.objects.select_for_update())
    project.last_number += 1
    project.save(update_fields=["last_number"])
    task = project.tasks.create(number=project.last_number, title=request.POST["title"], parent_id=request.POST.get("parent"), estimate=2)
    task.labels.add(*labels_named(project.org, request.POST.getlist("label")))
    return JsonResponse({"id": task.id, "token": task.token})


@login_required
@transaction.atomic
def import_tasks(request, pk):
    """Adds numbered tasks from another tracker. An import can be repeated: what is already here is skipped."""
    project = project_of(request, pk)
    numbers = [int(number) for number in request.POST.getlist("number")]
    Task.objects.bulk_create(
        [Task(project=project, number=number, title=f"Imported {number}", details={"source": "csv"}) for number in numbers],
        ignore_conflicts=True,
    )
    Label.objects.bulk_create([Label(org_id=project.org_id, name=name) for name in ("imported", "bug")], ignore_conflicts=True)
    tasks = list(project.tasks.filter(number__in=numbers))
    Label.objects.get(org_id=project.org_id, name="imported").tasks.add(*tasks)
    notes = Comment.objects.bulk_create([Comment(task=task, author=request.user, body="Imported.") for task in tasks])
    return JsonResponse({"comments": [note.id for note in notes]})


@login_required
def scale_estimates(request, pk):
    project = project_of(request, pk)
    tasks = list(project.tasks.exclude(status="done"))
    for task in tasks:
        task.estimate = task.estimate * Decimal(request.POST["factor"])
    Task.objects.bulk_update(tasks, ["estimate"], batch_size=10)
    return JsonResponse({"padded": project.tasks.filter(labels__name="bug").update(estimate=F("estimate") + 1)})


@login_required
@transaction.atomic
def claim_task(request, pk):
    task = project_of(request, pk).tasks.filter(status="open", assignee=None).select_for_update(skip_locked=True).first()
    task.assignee, task.status = request.user, "doing"
    task.save()
    return JsonResponse({"id": task.id})


@login_required
@transaction.atomic
def transfer_project(request, pk):
    project = project_of(request, pk)
    project.org = org_of(request, request.POST["org"])
    project.save()
    if "relabel" in request.POST:
        for task in project.tasks.prefetch_related("labels"):
            task.labels.set(labels_named(project.org, [label.name for label in task.labels.all()]))
    return JsonResponse({"tasks": project.tasks.count()})


@login_required
def show_task(request, pk):
    comments = Prefetch("comments", Comment.objects.select_related("author"))
    task = task_of(request, pk, Task.objects.select_related("project__org", "parent").prefetch_related(comments, "subtasks"))
    return JsonResponse(
        {
            "task": card(task) + [task.project.org.name, str(task.parent), task.estimate],
            "subtasks": [subtask.title for subtask in task.subtasks.all()],
            "comments": [[str(comment.author), comment.body] for comment in task.comments.all()],
        }
    )


def shared_task(request, token):
    return JsonResponse({"task": card(get_object_or_404(Task, token=token))})


@login_required
@transaction.atomic
def edit_task(request, pk):
    task = task_of(request, pk, Task.objects.select_related("project").select_for_update())
    task.status = request.POST["status"]
    task.full_clean()
    task.save()
    task.labels.set(labels_named(task.project.org, request.POST.getlist("label")))
    return JsonResponse({"task": card(task)})


@login_required
def add_comment(request, pk):
    task = task_of(request, pk)
    comment = task.comments.create(author=request.user, body=request.POST["body"])
    task.save(update_fields=["updated"])
    return JsonResponse({"id": comment.id})


@login_required
@transaction.atomic
def plan_task(request, pk):
    """New in the second release."""
    task = task_of(request, pk)
    task.priority, _ = models.Priority.objects.get_or_create(name=request.POST["priority"])
    task.comment_count = task.comments.count()
    task.save()
    task.watchers.add(request.user)
    for text in request.POST.getlist("step"):
        task.checklist.update_or_create(text=text, defaults={"done": text in request.POST.getlist("done")})
    steps = models.ChecklistItem.objects.filter(task__project=task.project).values_list("task__priority__name", "done")
    return JsonResponse({"steps": list(steps.annotate(Count("id")).order_by("task__priority__name", "done"))})


@login_required
def delete_task(request, pk):
    return JsonResponse(dict(sorted(task_of(request, pk).delete()[1].items())))
