package io.shardwright.router.session;

import com.google.common.util.concurrent.AtomicLongMap;
import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.Membership;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.plan.LoadMeter;
import io.shardwright.router.cache.SharedCache;
import io.shardwright.router.execute.GatherBudget;
import io.shardwright.router.execute.SharedSchema;
import io.shardwright.router.execute.TenantQueues;
import io.shardwright.router.node.NodePools;
import io.shardwright.router.standby.Standbys;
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
