from django.db import migrations
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce


def fill(apps, schema_editor):
    Comment, Priority, Task = (apps.get_model("tracker", name) for name in ("Comment", "Priority", "Task"))
    counts = Comment.objects.filter(task=OuterRef("pk")).order_by().values("task").annotate(n=Count("id")).values("n")
    Task.objects.update(comment_count=Coalesce(Subquery(counts), 0))
    Task.objects.filter(labels__name="urgent").update(priority=Priority.objects.create(name="high"))
    for task in Task.objects.filter(status="doing", number__lte=3).exclude(assignee=None).iterator():
        task.watchers.add(task.assignee_id)


class Migration(migrations.Migration):
    dependencies = [("tracker", "0002_planning")]

    operations = [migrations.RunPython(fill)]
