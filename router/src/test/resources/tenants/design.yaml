groups:
  account:
    splitAt: [[big, 11], [big, 21], [n]]
    tables:
      projects: {tenant: 1, project: 1}
      '"odd schema"."thing ""1"""': {Tenant: 1, project: 1}
      events: {tenant: 1, project: 1}
      stars: {tenant: 1, project: 1}
      history: {tenant: 1, project: 1}
  author:
    salt: [id]
    tables:
      posts: {author: hashed}
reference: [plans]
functions:
  remember: {group: account}
