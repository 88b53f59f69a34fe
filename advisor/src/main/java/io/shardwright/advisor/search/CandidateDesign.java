package io.shardwright.advisor.search;

import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.core.schema.TableName;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A design in the making: the role of each table that leaves the home node, and why. */
public final class CandidateDesign {
    private final Map<TableName, Role> roles = new LinkedHashMap<>();
    private final Map<TableName, String> reasons = new HashMap<>();

    public Role role(TableName table) {
        return roles.getOrDefault(table, Role.Whole.HOME);
    }

    /** A phrase for the report. */
    public String reason(TableName table) {
        return reasons.getOrDefault(table, "nothing is gained by spreading it");
    }

    Map<TableName, Role> roles() {
        return roles;
    }

    boolean isHome(TableName table) {
        return !roles.containsKey(table);
    }

    Map<TableName, Sharded> sharded() {
        Map<TableName, Sharded> sharded = new LinkedHashMap<>();
        roles.forEach((table, role) -> {
            if (role instanceof Sharded member) {
                sharded.put(table, member);
            }
        });
        return sharded;
    }

    List<TableName> references() {
        return roles.keySet().stream()
                .filter(table -> role(table) == Role.Whole.REFERENCE)
                .sorted()
                .toList();
    }

    void put(TableName table, Role role) {
        roles.put(table, role);
    }

    void put(TableName table, Role role, String reason) {
        roles.put(table, role);
        reasons.put(table, reason);
    }

    /** Notes why a table is left out of a group, unless something says more later. */
    void excuse(TableName table, String reason) {
        reasons.putIfAbsent(table, reason);
    }
}
