groups:
  user:
    shards: 8
    tables:
      users: {id: hashed}
      posts: {user_id: hashed}
      visits: {user_id: hashed}
      cards: {holder: hashed}
reference: [cities]
indexes:
  users_by_city: {table: users, columns: [city]}
  users_by_birth: {table: users, columns: [born], ranged: true}
  users_by_score: {table: users, columns: [score, born]}
  cards_by_kind: {table: cards, columns: [kind]}
