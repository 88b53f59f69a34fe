/** What all planners share: the facts about a statement, edits to its text, and the plan in the making. */
package io.shardwright.sql.planner.analysis;
