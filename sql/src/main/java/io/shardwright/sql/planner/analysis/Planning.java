package io.shardwright.sql.planner.analysis;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One plan in the making. A planner cuts parts out of a statement's text. Each part is a statement in its own right, and
 * comes back here to be planned into the same {@link PlanBuilder}.
 */
public final class Planning {
    /** Plans a statement of any kind, and gives the step that has its rows. */
    public interface PartPlanner {
        int plan(Planning planning, String sql, boolean last);
    }

    public final PlanBuilder builder = new PlanBuilder();

    /** The targets of the writes that have been planned. */
    public final Set<Table> written = new HashSet<>();

    private final PlanningContext context;
    private final Arguments arguments;
    private final PartPlanner planner;

    private final Map<TableName, RowRights> rights;
    private final Set<RowRights.Question> questions = new LinkedHashSet<>();
    private @Nullable ShardwrightException refusal;

    /** @param rights those that are known; the role is taken to have all others */
    public Planning(
            PlanningContext context, Arguments arguments, Map<TableName, RowRights> rights, PartPlanner planner) {
        this.context = context;
        this.arguments = arguments;
        this.rights = rights;
        this.planner = planner;
    }

    public RowRights rights(Table named, Table base, String node) {
        questions.add(new RowRights.Question(named, base, node));
        return rights.getOrDefault(named.name(), RowRights.ALL);
    }

    /** Notes a refusal that other rights than the assumed ones may lift. */
    public void refuseOnceRightsAreKnown(ShardwrightException cause) {
        refusal = cause;
    }

    /** Throws that refusal, if there is one. */
    public Plan.Steps confirm(Plan.Steps plan) {
        if (refusal != null) {
            throw refusal;
        }
        return plan;
    }

    /** The tables whose rights the plan has relied on. */
    public List<RowRights.Question> questions() {
        return List.copyOf(questions);
    }

    public Analysis analyse(String sql) {
        return Analysis.of(sql, context, arguments);
    }

    /** Plans a part of a statement, and gives the step that has its rows. */
    public int part(String sql) {
        return plan(sql, false);
    }

    /** @param last whether its rows are the client's answer */
    public int plan(String sql, boolean last) {
        return planner.plan(this, sql, last);
    }
}
