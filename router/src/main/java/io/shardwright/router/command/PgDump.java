package io.shardwright.router.command;

import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Request;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Node;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * Keeps Shardwright's own schema, triggers, row security and grant on pg_authid out of a dump, so that it restores into a plain PostgreSQL. pg_dump must
 * find the schema of every object that it lists, and skips those whose names begin with {@code pg_}.
 */
public final class PgDump {
    private static final Map<String, String> CATALOGS = Map.of(
            "pg_namespace",
            "(SELECT tableoid, oid, nspowner, nspacl,"
                    + " CASE nspname WHEN 'shardwright' THEN 'pg_shardwright' ELSE nspname END AS nspname"
                    + " FROM pg_catalog.pg_namespace)",
            "pg_class",
            """
            (SELECT c.tableoid, shown.* FROM pg_catalog.pg_class c, pg_catalog.jsonb_populate_record(c, CASE
                WHEN c.oid IN (SELECT polrelid FROM pg_catalog.pg_policy WHERE polname = 'shardwright_open')
                THEN '{"relrowsecurity": false}' ELSE '{}' END::pg_catalog.jsonb) shown
             WHERE c.oid <> 'pg_catalog.pg_authid'::pg_catalog.regclass)""",
            "pg_policy",
            "(SELECT tableoid, * FROM pg_catalog.pg_policy WHERE polname NOT IN ('shardwright_open', 'shardwright_tenant'))",
            "pg_trigger",
            "(SELECT tableoid, * FROM pg_catalog.pg_trigger WHERE tgname !~ '^shardwright_| shardwright$')");

    private PgDump() {}

    public static Request hideInternals(Request request, Settings settings) {
        if (!"pg_dump".equals(settings.reported().get("application_name"))) {
            return request;
        }
        List<FromItem.TableRef> references = new ArrayList<>();
        collect(request.sql().statement(), references);
        references.sort(Comparator.comparing(reference -> -reference.span().start()));
        StringBuilder sql = new StringBuilder(request.sql().text());
        for (FromItem.TableRef reference : references) {
            String name = reference.name().simple();
            sql.replace(
                    reference.relation().start(),
                    reference.relation().end(),
                    CATALOGS.get(name) + (reference.alias() == null ? " " + name : ""));
        }
        return new Request(ClientStatement.of(sql.toString()), request.binding(), request.maxRows(), request.last());
    }

    private static void collect(Node node, List<FromItem.TableRef> references) {
        if (node instanceof FromItem.TableRef table
                && CATALOGS.keySet().stream().anyMatch(table.name()::isBuiltIn)) {
            references.add(table);
        }
        node.children().forEach(child -> collect(child, references));
    }
}
