package io.shardwright.app.command.hot;

import io.shardwright.app.command.common.PlansSubcommand;
import io.shardwright.app.report.HotReport;
import io.shardwright.cluster.hotkey.HotKey;
import io.shardwright.cluster.hotkey.Remedies;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "cache", description = "Let the routers cache hot one-key reads of tables, or list the cached tables.")
final class HotCacheCommand extends PlansSubcommand {
    @Parameters(paramLabel = "TABLE", description = "Sharded or reference tables. With none, nothing changes.")
    private List<String> tables = new ArrayList<>();

    @Option(
            names = "--staleness",
            paramLabel = "SECONDS",
            description = "How old an answer may be at worst. Default: " + CacheDesign.USUAL_STALENESS + ".")
    private @Nullable Integer staleness;

    @Option(
            names = "--redis",
            paramLabel = "URL",
            description = "Share the answers through redis://HOST:PORT. A password goes in "
                    + RedisUrl.PASSWORD_VARIABLE + ". Default: keep them in each router.")
    private @Nullable String redis;

    @Option(names = "--off", description = "Stop caching the tables.")
    private boolean off;

    @Override
    public void checkUsage() {
        boolean settings = staleness != null || redis != null;
        if (tables.isEmpty() && (off || settings)) {
            throw wrongUsage("Name at least one table.");
        }
        if (off && settings) {
            throw wrongUsage("--off goes with neither --staleness nor --redis.");
        }
        requireWithin("--staleness", staleness(), 1, CacheDesign.MOST_STALENESS);
    }

    private int staleness() {
        return Objects.requireNonNullElse(staleness, CacheDesign.USUAL_STALENESS);
    }

    @Override
    public void run(Cluster cluster, Plans plans) throws IOException {
        Remedies remedies = new Remedies(cluster, plans);
        List<TableName> names = tables.stream().map(TableName::parseKeepingCase).toList();
        if (off) {
            HotText.warn(remedies.uncache(names), err());
            if (remedies.adaptive()
                    .filter(mode -> mode.allows(HotKey.Remedy.CACHE))
                    .isPresent()) {
                HotText.warn(List.of("Adaptive mode caches a table again if one of its keys is hot."), err());
            }
        } else if (!names.isEmpty()) {
            Optional<RedisUrl> url = Optional.ofNullable(redis).map(RedisUrl::parse);
            HotText.warn(
                    remedies.cache(names.stream()
                            .map(name -> new CacheDesign(name, staleness(), url))
                            .toList()),
                    err());
        }
        List<HotReport.Cached> cached = HotReport.cached(remedies.cached());
        print(Map.of("cache", cached), cached.isEmpty() ? "No table is cached." : HotText.table(cached));
    }
}
