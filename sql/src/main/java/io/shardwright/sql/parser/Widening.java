package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Span;

/** Gives an expression the span of the parentheses around it. */
final class Widening {
    private Widening() {}

    static Expression widen(Expression node, Span span) {
        if (node instanceof Expression.Logical e) {
            return new Expression.Logical(span, e.connective(), e.operands());
        } else if (node instanceof Expression.Operation e) {
            return new Expression.Operation(span, e.operator(), e.operands());
        } else if (node instanceof Expression.Literal e) {
            return new Expression.Literal(span, e.kind(), e.value(), e.ordinal());
        } else if (node instanceof Expression.Parameter e) {
            return new Expression.Parameter(span, e.number());
        } else if (node instanceof Expression.ColumnRef e) {
            return new Expression.ColumnRef(span, e.name());
        } else if (node instanceof Expression.Star e) {
            return new Expression.Star(span, e.qualifier());
        } else if (node instanceof Expression.Field e) {
            return new Expression.Field(span, e.operand(), e.name());
        } else if (node instanceof Expression.IsNull e) {
            return new Expression.IsNull(span, e.operand(), e.negated());
        } else if (node instanceof Expression.Between e) {
            return new Expression.Between(span, e.operand(), e.low(), e.high(), e.negated(), e.symmetric());
        } else if (node instanceof Expression.InList e) {
            return new Expression.InList(span, e.operand(), e.list(), e.negated());
        } else if (node instanceof Expression.Quantified e) {
            return new Expression.Quantified(span, e.operand(), e.operator(), e.all(), e.array());
        } else if (node instanceof Expression.Subquery e) {
            return new Expression.Subquery(span, e.kind(), e.operand(), e.operator(), e.query());
        } else if (node instanceof Expression.Cast e) {
            return new Expression.Cast(span, e.operand(), e.type());
        } else if (node instanceof Expression.Collate e) {
            return new Expression.Collate(span, e.operand(), e.collation());
        } else if (node instanceof Expression.Row e) {
            return new Expression.Row(span, e.fields());
        } else if (node instanceof Expression.Array e) {
            return new Expression.Array(span, e.elements());
        } else if (node instanceof Expression.Special e) {
            return new Expression.Special(span, e.keyword(), e.form(), e.operands());
        }
        Expression.Call e = (Expression.Call) node;
        return new Expression.Call(
                span,
                e.name(),
                e.arguments(),
                e.argumentNames(),
                e.star(),
                e.distinct(),
                e.variadic(),
                e.orderBy(),
                e.withinGroup(),
                e.filter(),
                e.over());
    }
}
