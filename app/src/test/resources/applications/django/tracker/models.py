import uuid

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models


class Org(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=80)
    members = models.ManyToManyField(User, through="Membership", related_name="orgs")

    def __str__(self):
        return self.name


class Membership(models.Model):
    org = models.ForeignKey(Org, models.CASCADE)
    user = models.ForeignKey(User, models.CASCADE)
    role = models.CharField(max_length=10, default="member")

    class Meta:
        unique_together = [("org", "user")]


class Label(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=40)

    class Meta:
        ordering = ["name", "id"]
        unique_together = [("org", "name")]

    def __str__(self):
        return self.name


class Project(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="projects")
    name = models.CharField(max_length=80)
    last_number = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["name", "id"]
        if settings.RELEASE >= 2:
            constraints = [models.UniqueConstraint(fields=["org", "name"], name="project_name_in_org")]

    def __str__(self):
        return self.name


class Task(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        DOING = "doing"
        DONE = "done"

    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="subtasks")
    number = models.PositiveIntegerField()
    token = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    title = models.CharField(max_length=200)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN)
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="tasks")
    estimate = models.DecimalField(max_digits=6, decimal_places=2, default=0)
    details = models.JSONField(default=dict, blank=True)
    labels = models.ManyToManyField(Label, blank=True, related_name="tasks")
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(auto_now=True)
    if settings.RELEASE >= 2:
        id = models.BigAutoField(primary_key=True)
        priority = models.ForeignKey("Priority", models.PROTECT, null=True, blank=True)
        watchers = models.ManyToManyField(User, blank=True, related_name="watched_tasks")
        comment_count = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["number", "id"]
        unique_together = [("project", "number")]

    def __str__(self):
        return self.title


class Comment(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True)
    body = models.TextField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created", "id"]


if settings.RELEASE >= 2:

    class Priority(models.Model):
        name = models.CharField(max_length=20, unique=True)

    class ChecklistItem(models.Model):
        task = models.ForeignKey(Task, models.CASCADE, related_name="checklist")
        text = models.CharField(max_length=200)
        done = models.BooleanField(default=False)

        class Meta:
            unique_together = [("task", "text")]
