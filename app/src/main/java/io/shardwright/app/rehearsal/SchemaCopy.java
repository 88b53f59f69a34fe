package io.shardwright.app.rehearsal;

import io.shardwright.advisor.advice.Words;
import io.shardwright.core.text.Resource;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Makes a database's objects again in another. It does not use pg_dump, which the bundled programs lack, and of which an
 * installed one refuses any newer server.
 */
final class SchemaCopy {
    private static final int LONGEST_SHOWN = 80;

    private final Database target;
    private final List<String> late = new ArrayList<>();
    private Map<String, String> failed = new LinkedHashMap<>();

    private SchemaCopy(Database target) {
        this.target = target;
    }

    /** Makes what rows need. The target's role is no superuser, so code that can reach beyond the database is left out. */
    static SchemaCopy begin(Database source, Database target) throws SQLException {
        SchemaCopy copy = new SchemaCopy(target);
        List<String> early = new ArrayList<>();
        for (List<Optional<String>> row : source.rows(Resource.text(SchemaCopy.class, "schema.sql"))) {
            (row.get(0).orElseThrow().equals("t") ? copy.late : early)
                    .add(row.get(1).orElseThrow());
        }
        target.run("SET check_function_bodies = off");
        copy.runInAnyOrderThatWorks(early);
        return copy;
    }

    /** Adds constraints, indexes, views and triggers, and says what could not be made. */
    List<String> finish() {
        runInAnyOrderThatWorks(
                Stream.concat(late.stream(), failed.keySet().stream()).toList());
        return failed.entrySet().stream()
                .map(failure -> "The copy lacks \"%s\": %s."
                        .formatted(
                                Words.excerpt(
                                        failure.getKey().lines().findFirst().orElse(""), LONGEST_SHOWN),
                                failure.getValue()))
                .toList();
    }

    private void runInAnyOrderThatWorks(List<String> commands) {
        List<String> left = commands;
        int before;
        do {
            before = left.size();
            failed = new LinkedHashMap<>();
            for (String command : left) {
                try {
                    target.run(command);
                } catch (SQLException e) {
                    failed.put(command, Database.reason(e));
                }
            }
            left = List.copyOf(failed.keySet());
        } while (!left.isEmpty() && left.size() < before);
    }
}
