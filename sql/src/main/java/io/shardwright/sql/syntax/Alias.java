package io.shardwright.sql.syntax;

import java.util.List;

/** {@code [AS] name [(columns)]}. */
public record Alias(Span span, String name, List<String> columns) {}
