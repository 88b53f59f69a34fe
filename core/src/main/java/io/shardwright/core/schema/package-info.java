/** The users' tables, routines and constraints, as PostgreSQL's catalogs describe them. */
package io.shardwright.core.schema;
