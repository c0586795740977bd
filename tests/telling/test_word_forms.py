"""Search outside English, by keywords alone. The sentences are a model's."""

import sqlite3
from contextlib import closing

import pytest

from notewell import Memory
from notewell.notes.index.terms import Term, asked, indexed
from support import fill, texts

# A note, a query and a prompt that are about it, and a prompt that is not.
CASES = [
    (
        "Las facturas rectificativas se numeran en una serie aparte",
        "factura rectificativa",
        "Añade la numeración para una factura rectificativa",
        "¿Por qué se rompe el menú en las pantallas pequeñas?",
    ),
    (
        "Les sauvegardes sont conservées pendant trente jours",
        "conserver une sauvegarde",
        "Combien de temps faut-il conserver la sauvegarde de la base ?",
        "Pourquoi les images ne sont pas affichées pendant le chargement ?",
    ),
    (
        "Os pagamentos recusados são repetidos três vezes",
        "pagamento recusado",
        "O que acontece quando um pagamento é recusado pelo banco?",
        "Por que os testes são tão lentos em dias de muito uso?",
    ),
    (
        "Rechnungsnummern dürfen keine Lücken haben",
        "Nummer der Rechnung",
        "Vergib für jede neue Rechnung eine fortlaufende Nummer",
        "Warum wird das Menü nicht auf jedem Gerät angezeigt?",
    ),
    (
        "Wachtwoorden worden na negentig dagen vervangen",
        "wachtwoord",
        "Wanneer moet een gebruiker zijn wachtwoord vervangen?",
        "Waarom worden de plaatjes niet geladen?",
    ),
    (
        "Faktury korygujące mają osobną numerację",
        "faktura korygująca",
        "Dodaj numerowanie faktur korygujących",
        "Dlaczego menu nie działa przez chwilę przed odświeżeniem?",
    ),
    (
        "Рахунки надсилаємо клієнтам щопонеділка",
        "рахунок клієнта",
        "Виправ надсилання рахунків для нового клієнта",
        "Чому меню не відкривається у мобільному вигляді?",
    ),
    (
        "Платежи округляются до копеек в пользу покупателя",
        "округление платежа",
        "Исправь округление суммы платежа в корзине",
        "Почему меню открывается только после второго клика?",
    ),
    (
        "Laskut lähetetään asiakkaille maanantaisin",
        "laskun lähetys",
        "Korjaa laskujen lähettäminen uudelle asiakkaalle",
        "Miksi valikko aukeaa vain toisella kerralla?",
    ),
    (
        "Τα τιμολόγια αποθηκεύονται για δέκα χρόνια",
        "τιμολογίων",
        "Διόρθωσε την αποθήκευση του τιμολογίου",
        "Γιατί δεν ανοίγει το μενού για τα κινητά;",
    ),
    (
        "Siparişler iptal edildiğinde stoklar geri yüklenir",
        "sipariş iptali",
        "Siparişin iptalini yapan kodu düzelt",
        "Menü neden bir süre sonra geri kapanıyor?",
    ),
    ("يتم حذف السجلات بعد ثلاثين يوما", "سجلات", "اكتب سكربت لحذف سجلات الخادم", "لماذا لا يتم فتح القائمة بعد النقر؟"),
    (
        "החשבוניות נשלחות ללקוחות בכל יום שני",
        "חשבונית",
        "תקן את שליחת החשבונית ללקוח חדש",
        "למה התפריט לא נפתח בכל פעם?",
    ),
    ("ग्राहकों के पासवर्ड हर महीने बदले जाते हैं", "ग्राहक", "ग्राहक का पासवर्ड बदलने वाला पेज बनाओ", "मेनू हर बार क्यों नहीं खुलता है"),
    (
        "비밀번호는 저장하기 전에 반드시 암호화한다",
        "비밀번호 암호화",
        "사용자 비밀번호를 저장하는 코드를 고쳐 줘",
        "메뉴가 열리기 전에 깜빡이는 이유가 뭐야",
    ),
    ("退款必须经过财务部门审批", "退款审批", "帮我写一个退款的审批流程页面", "为什么菜单必须点两次才能打开"),
    (
        "パスワードは保存する前に必ずハッシュ化する",
        "パスワードの保存",
        "ユーザーのパスワードを保存する処理を書いて",
        "メニューが開く前にちらつくのはなぜですか",
    ),
    ("รหัสผ่านของผู้ใช้ต้องเข้ารหัสก่อนบันทึก", "รหัสผ่าน", "ช่วยแก้หน้าเปลี่ยนรหัสผ่านของผู้ใช้", "ทำไมต้องกดเมนูสองครั้งก่อนจะเปิด"),
    (
        "Hóa đơn được gửi cho khách hàng vào thứ hai",
        "hoa don",
        "Sửa lỗi gửi hóa đơn cho khách hàng mới",
        "Tại sao phải bấm hai lần trước khi menu được mở",
    ),
]


def test_a_note_is_found_by_other_forms_of_its_words_and_comes_only_with_its_prompt(memory, repo, folder):
    session = Memory(repo, session="s")
    session.context(moment="start")
    fill(folder, [(f"n{number}", case[0]) for number, case in enumerate(CASES)])
    for note, query, prompt, unrelated in CASES:
        assert texts(memory.recall(query, mode="typed"))[:1] == [note]
        assert not session.context(unrelated).notes
        assert texts(session.context(prompt)) == [note]


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("Datenbankmigrationen laufen nur nachts", "Migration"),
        ("Die Sicherung läuft sonntags, auch die der Datenbank", "Datenbanksicherung"),
        ("يجب تشفير الفواتير قبل الإرسال", "ارسال فواتير"),
        ("Mật độ ảnh đại diện tối đa là hai lần", "dai"),
        ("Błędy zgłaszamy od razu", "bledy"),
        ("Οι πληρωμές ελέγχονται", "ΠΛΗΡΩΜΕΣ"),
    ],
)
def test_compounds_articles_and_plain_spellings(memory, note, query):
    memory.remember(note)
    assert texts(memory.recall(query)) == [note]


def test_english_is_left_as_it_is():
    assert indexed("Restart the authentication service") == ["restart", "the", "authentication", "service"]
    assert asked("restart the service") == asked("restart service") == [Term("restart", ""), Term("service", "")]
    assert asked("las facturas de los clientes") == [Term("facturas", "factu"), Term("clientes", "clien")]


def test_one_foreign_word_does_not_keep_a_note_from_an_english_prompt(memory, repo):
    session = Memory(repo, session="s")
    session.context(moment="start")
    memory.remember("The tax API is slow")
    assert texts(session.context("call the tax API for José")) == ["The tax API is slow"]


def test_an_erased_note_leaves_no_part_of_a_word(memory, folder):
    memory.remember("Datenbankmigrationen laufen nur nachts", key="nightly")
    memory.forget("nightly", erase=True)
    with closing(sqlite3.connect(folder / ".internal" / "index.db")) as database:
        assert not database.execute("SELECT word FROM words").fetchall()
    assert not memory.recall("Migrationen").notes


@pytest.mark.parametrize("query", ['"ы" OR * NEAR(', "\u0301\u0301\u0301\u0301", "ـــــ", "ال", "ß" * 500, "한" * 3000])
def test_odd_queries_find_nothing(memory, query):
    memory.remember("Релизы выходят по вторникам")
    assert not memory.recall(query).notes
