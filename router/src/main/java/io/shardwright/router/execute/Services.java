package io.shardwright.router.execute;

import com.google.common.util.concurrent.AtomicLongMap;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.cache.SharedCache;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.standby.Standbys;
import io.shardwright.router.statement.StatementBudget;
import io.shardwright.router.tenant.TenantQueues;
import io.shardwright.router.transaction.Commit;

/**
 * What all sessions of a router share.
 *
 * @param errors how many its clients have been sent, by the first two characters of their SQLSTATE
 */
public record Services(
        Cluster cluster,
        Membership membership,
        NodePools pools,
        Standbys standbys,
        SharedSchema schema,
        Commit commit,
        ChangeFeed feed,
        LoadMeter meter,
        SharedCache cache,
        GatherBudget budget,
        StatementBudget statements,
        TenantQueues tenants,
        AtomicLongMap<String> errors) {}
