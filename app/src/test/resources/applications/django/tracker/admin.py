from django.contrib import admin
from django.db.models import Count

from .models import Comment, Label, Membership, Org, Project, Task


class MembershipInline(admin.TabularInline):
    model = Membership
    extra = 0


class CommentInline(admin.TabularInline):
    model = Comment
    extra = 0


@admin.register(Org)
class OrgAdmin(admin.ModelAdmin):
    inlines = [MembershipInline]
    search_fields = ["name"]


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin):
    list_display = ["name", "org", "task_count"]
    list_filter = ["org"]

    def get_queryset(self, request):
        return super().get_queryset(request).annotate(task_count=Count("tasks"))

    def task_count(self, project):
        return project.task_count


@admin.register(Task)
class TaskAdmin(admin.ModelAdmin):
    list_display = ["title", "project", "status", "assignee"]
    list_filter = ["status", "project__org"]
    list_select_related = ["project", "assignee"]
    list_per_page = 20
    search_fields = ["title", "comments__body"]
    date_hierarchy = "created"
    raw_id_fields = ["parent"]
    inlines = [CommentInline]


admin.site.register(Label)
