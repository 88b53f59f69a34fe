package io.shardwright.cluster.tenant;

/** How many of a tenant's rows a command found, or changed, in one table. */
public record TableRows(String name, long rows) {}
