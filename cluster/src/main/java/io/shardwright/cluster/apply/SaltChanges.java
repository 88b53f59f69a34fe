package io.shardwright.cluster.apply;

import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.layout.Group;
import io.shardwright.sql.design.DesignCheck;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a design makes of the groups' salt. Salt decides nothing until a key is salted, so till then it may come, change
 * and go with no row moved. A group that the design leaves out keeps its own.
 */
record SaltChanges(Design given, Map<String, DesignCheck.Salt> salts) {
    Group of(Group group) {
        return design(group.name())
                .map(design -> group.withSalt(
                        salt(group.name()).map(DesignCheck.Salt::fields).orElse(List.of())))
                .orElse(group);
    }

    Placed of(Placed placed) {
        boolean hasSalt = placed.group()
                .flatMap(this::salt)
                .filter(salt -> salt.tables().contains(placed.table()))
                .isPresent();
        return placed.group()
                .flatMap(this::design)
                .map(design -> placed.withSalt(hasSalt ? design.salt() : List.of()))
                .orElse(placed);
    }

    /** Those of some tables whose salt changes, as they are to be. */
    List<Placed> changed(List<Placed> tables) {
        return tables.stream()
                .filter(placed -> !of(placed).equals(placed))
                .map(this::of)
                .toList();
    }

    /** What a group with a salted key does not allow. */
    List<Obstacle> obstacles(Collection<Group> existing, List<Placed> tables) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (Group group : existing) {
            if (group.salted()) {
                salt(group.name()).ifPresent(salt -> obstacles.addAll(salt.obstacles()));
                if (!of(group).equals(group)
                        || changed(tables).stream().anyMatch(placed -> placed.isIn(group.name()))) {
                    obstacles.add(new Obstacle(
                            "Group " + group.name() + " has a salted key, so its salt columns cannot change.",
                            "Keep them in the design as they are, or first run: shardwright hot unsalt"));
                }
            }
        }
        return obstacles;
    }

    private Optional<GroupDesign> design(String group) {
        return given.groups().stream()
                .filter(design -> design.name().equals(group))
                .findFirst();
    }

    private Optional<DesignCheck.Salt> salt(String group) {
        return Optional.ofNullable(salts.get(group));
    }
}
