package io.shardwright.sql.parser;

/** The parser of one part of SQL. All parts share one cursor, and reach each other through the grammar. */
abstract class GrammarPart {
    final Grammar grammar;
    final Cursor in;

    GrammarPart(Grammar grammar) {
        this.grammar = grammar;
        this.in = grammar.in;
    }
}
