package io.shardwright.app.command.cluster;

import com.google.common.collect.ImmutableMap;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeUrl;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.setup.Init;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "init", description = "Make a cluster on your own servers. The first node keeps its data.")
public final class InitCommand extends ReportingSubcommand {
    @Option(
            names = "--catalog",
            required = true,
            paramLabel = "URL",
            description = "As zk://HOST:2181/PATH or etcd://HOST:2379/PATH.")
    private String catalog = "";

    @Option(
            names = "--node",
            required = true,
            paramLabel = "URL",
            description = "The first node, as postgresql://ROLE@HOST:PORT/DATABASE. ROLE becomes the router's role.")
    private String node = "";

    @Override
    protected void execute() throws IOException {
        CatalogUrl url = CatalogUrl.parse(catalog);
        NodeUrl first = NodeUrl.parse(node);
        Node home = Init.run(url, first.address(), first.before(Passwords.fromEnvironment()))
                .home();
        print(ImmutableMap.of("name", home.name(), "url", home.address().url()), """
                    %s is the home node: %s
                    The catalog keeps no password: other commands read PGPASSWORD or ~/.pgpass.
                    Next: shardwright node add URL --catalog %3$s
                          shardwright router --catalog %3$s""".formatted(
                        home.name(), home.address(), url));
    }
}
