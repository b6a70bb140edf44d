-- A store of format 1, which every release must open. Never change this file.
PRAGMA application_id = 1885959287;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subject INTEGER NOT NULL REFERENCES subjects,
        wall_time REAL NOT NULL, time REAL NOT NULL, duration REAL, frame INTEGER,
        uid TEXT NOT NULL, detail TEXT NOT NULL,
        model_hash TEXT NOT NULL, site_hash TEXT NOT NULL,
        snapshot TEXT, clean_frame TEXT, clip TEXT, clip_offset REAL,
        size TEXT, detections TEXT
    );
INSERT INTO "events" VALUES(1,1,1700000000.0,10.0,3.0,100,'00000000000000000001','','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb','media/2023-11-14T22Z/221320-a.jpg','media/2023-11-14T22Z/221320-a.clean.jpg','media/2023-11-14T22Z/221320-a.mp4',5.2,'[640, 480]','[{"class": "person", "score": 0.9, "box": [1, 2, 30, 40]}]');
INSERT INTO "events" VALUES(2,2,1700000003.0,13.0,NULL,NULL,'00000000000000000002','','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,3,1700000004.0,14.0,NULL,NULL,'00000000000000000003','tail/belt is occupied','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE hours (hour INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL);
INSERT INTO "hours" VALUES(472222,1,3);
CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        event INTEGER UNIQUE, kind TEXT NOT NULL, camera TEXT NOT NULL, person TEXT NOT NULL,
        wall_time REAL NOT NULL, note TEXT NOT NULL, frame TEXT
    );
INSERT INTO "marks" VALUES(1,1,'false','机尾','ann',1700000030.0,'a hose',NULL);
CREATE TABLE progress (sent INTEGER NOT NULL, swept REAL);
INSERT INTO "progress" VALUES(1,1700000000.0);
CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        since REAL NOT NULL, until REAL NOT NULL, cameras TEXT NOT NULL, machines TEXT NOT NULL
    );
INSERT INTO "runs" VALUES(1,1699999990.0,1700000060.0,'["tail"]','["conveyor"]');
CREATE TABLE standing (event INTEGER PRIMARY KEY, cause TEXT NOT NULL UNIQUE);
INSERT INTO "standing" VALUES(3,'stop
conveyor');
CREATE TABLE subjects (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL, rule TEXT NOT NULL, state TEXT NOT NULL, severity TEXT NOT NULL,
        camera TEXT, zone TEXT, machine TEXT
    );
INSERT INTO "subjects" VALUES(1,'alarm','intrusion','raised','warning','机尾','belt',NULL);
INSERT INTO "subjects" VALUES(2,'alarm','intrusion','cleared','warning','机尾','belt',NULL);
INSERT INTO "subjects" VALUES(3,'stop','stop','raised','warning','tail','belt','conveyor');
CREATE INDEX subjects_by_place ON subjects (rule, camera, zone);
CREATE INDEX events_by_subject ON events (subject, id, wall_time);
CREATE TRIGGER note_hour AFTER INSERT ON events BEGIN
        INSERT INTO hours VALUES (CAST(new.wall_time / 3600 AS INTEGER), new.id, new.id)
        ON CONFLICT (hour) DO UPDATE SET last = new.id;
    END;
CREATE VIEW history AS
    SELECT events.*, kind, rule, state, severity, camera, zone, machine
    FROM events CROSS JOIN subjects ON subjects.id = subject;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',3);
INSERT INTO "sqlite_sequence" VALUES('marks',1);
COMMIT;
