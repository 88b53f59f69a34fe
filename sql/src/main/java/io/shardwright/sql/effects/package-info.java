/** Works out what functions, triggers and other code inside the database may read, write and do. */
package io.shardwright.sql.effects;
