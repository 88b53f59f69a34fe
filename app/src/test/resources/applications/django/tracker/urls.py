from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from . import views

urlpatterns = [
    path("admin/", admin.site.urls),
    path("login", LoginView.as_view()),
    path("logout", LogoutView.as_view(next_page="/")),
    path("", views.home),
    path("orgs/<slug:slug>", views.dashboard),
    path("orgs/<slug:slug>/search", views.search),
    path("orgs/<slug:slug>/members", views.invite),
    path("orgs/<slug:slug>/projects", views.create_project),
    path("projects/<int:pk>", views.board),
    path("projects/<int:pk>/tasks", views.create_task),
    path("projects/<int:pk>/import", views.import_tasks),
    path("projects/<int:pk>/estimates", views.scale_estimates),
    path("projects/<int:pk>/claim", views.claim_task),
    path("projects/<int:pk>/transfer", views.transfer_project),
    path("tasks/<int:pk>", views.show_task),
    path("tasks/<int:pk>/edit", views.edit_task),
    path("tasks/<int:pk>/comments", views.add_comment),
    path("tasks/<int:pk>/plan", views.plan_task),
    path("tasks/<int:pk>/delete", views.delete_task),
    path("shared/<uuid:token>", views.shared_task),
]
