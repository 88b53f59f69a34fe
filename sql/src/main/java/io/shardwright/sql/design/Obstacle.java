package io.shardwright.sql.design;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.List;

/** Something that stops a command, and what to do about it. Commands find all of theirs before they change anything. */
public record Obstacle(String cause, String remedy) {
    /**
     * Throws one failure that lists the obstacles, if there are any.
     *
     * @param action completes "Cannot …"
     */
    public static void refuseIfAny(String action, List<Obstacle> obstacles) {
        List<Obstacle> distinct = obstacles.stream().distinct().toList();
        if (distinct.isEmpty()) {
            return;
        }
        StringBuilder text = new StringBuilder("Cannot %s: %s. Nothing was changed."
                .formatted(action, distinct.size() == 1 ? "1 obstacle" : distinct.size() + " obstacles"));
        for (int i = 0; i < distinct.size(); i++) {
            text.append("\n\n%2d. %s\n    Fix: %s"
                    .formatted(i + 1, distinct.get(i).cause(), distinct.get(i).remedy()));
        }
        throw new ShardwrightException(SqlState.NOT_IN_PREREQUISITE_STATE, text.toString());
    }
}
